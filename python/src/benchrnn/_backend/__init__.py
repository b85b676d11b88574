"""The Python side of --backend=FILE.py:NAME. It runs in processes of its own."""
