"""The checks of tools, calls and approvals that go beyond pairs of level-triggered rules."""
