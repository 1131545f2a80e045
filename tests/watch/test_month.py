from tests.watch.month import Month, simulate_month


def test_a_month_costs_a_call_for_each_real_change_and_for_each_item_at_the_start(world, dovecot):
    """With one look a day. `make benchmark ARGS=watch_month` runs the same month every 10 minutes."""
    assert simulate_month(world, dovecot, "1d") == Month(looks=300, errors=0, model_calls=25, findings=10)
