"""Addresses of the form s3://BUCKET/KEY."""

S3 = "s3://"


def bucket_and_key(address: str) -> tuple[str, str]:
    """Splits an s3:// address. Either part may be empty."""
    bucket, _, key = address[len(S3) :].partition("/")
    return bucket, key
