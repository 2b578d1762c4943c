"""What the tests share. The fixtures that hand it out are in tests/conftest.py."""
