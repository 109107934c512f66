"""The checks that `cases.verifying` runs on a result folder."""
