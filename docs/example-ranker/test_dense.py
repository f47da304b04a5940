from lcc.testing import ProviderContract


class TestDense(ProviderContract):
    name = "dense"
