"""Edits that remove a finding. Each is verified before it is offered."""
