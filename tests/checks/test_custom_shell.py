import shutil
import subprocess

import pytest

from ivy_heartbeat.model.errors import InvalidInput
from ivy_heartbeat.system.commands import with_variables

AWKWARD = """a  b * ; touch ran; $(touch ran) `touch ran` 'q' "d" \\n $HOME\nEOF\ntouch ran"""
# /bin/sh is dash on Debian, and bash on Lambda and macOS.
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]


def output(shell, line, value, folder):
    line, variables = with_variables(line.replace("REF", "${env:X}"), lambda _: value)
    arguments = [shutil.which(shell), "-c", line]
    environ = variables | {"PATH": "/usr/bin:/bin"}
    return subprocess.run(
        arguments, env=environ, cwd=folder, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("printf [%s] REF", "[@]"),
        ("printf [%s] aREFREFb", "[a@@b]"),
        ('printf [%s] "a REF b"', "[a @ b]"),
        ("printf [%s] 'a REF $b'", "[a @ $b]"),
        ("""printf [%s] "it's REF" '"REF'""", """[it's @]["@]"""),
        (r"""printf [%s] \' REF "\"REF" '\' REF""", r"""['][@]["@][\][@]"""),
        ('''printf [%s] "$(printf %s REF 'REF') (REF"''', "[@@ (@]"),
        ('printf [%s] "`printf %s REF` REF"', "[@ @]"),
        ('(printf [%s] $((1 << (1 + 1))) REF); printf [%s] a#"REF"', "[4][@][a#@]"),
        ("# it's a comment\nprintf [%s] REF # isn't it", "[@]"),
        ("printf [%s] ${UNSET:-REF}", "[@]"),
        ("cat <<EOF\nit's REF\nEOF\nprintf [%s] REF", "it's @\n[@]"),
        ("cat <<-'EOF'\n\tit's\n\tEOF\nprintf [%s] REF", "it's\n[@]"),
        ("case a in a) printf [%s] REF;; esac", "[@]"),
        (r"printf [%s] \REF", "[${env:X}]"),
    ],
)
def test_a_value_stays_one_piece_of_text_wherever_it_stands(shell, line, printed, tmp_path):
    assert output(shell, line, AWKWARD, tmp_path) == printed.replace("@", AWKWARD)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("shell", SHELLS)
def test_a_number_works_in_arithmetic(shell, tmp_path):
    assert output(shell, "echo $(((REF) + 1))", "41", tmp_path) == "42\n"


@pytest.mark.parametrize(
    "line", ["echo $((REF))", 'echo "$((1 + (REF)))"', "((REF > 1))", "cat <<E\n$((REF))\nE"]
)
def test_only_a_number_may_stand_in_arithmetic(line, tmp_path):
    with pytest.raises(InvalidInput, match="must be a whole number"):
        output("sh", line, "a[$(touch ran)]", tmp_path)


def test_a_reference_in_a_quoted_here_document_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="Write <<EOF without quotes"):
        output("sh", "cat <<'EOF'\nREF\nEOF", "value", tmp_path)
