def pytest_addoption(parser):
    parser.addoption("--graphs", type=int, default=100, help="how many random graphs to try")
    parser.addoption("--first-graph", type=int, default=0, help="the first random graph's seed")
    parser.addoption("--large", action="store_true", help="also try arrays of over 4 GB")
