"""Times Perch beside every peer that is installed. Run it with `python3 -m bench.compare`."""
