"""Lowering: what rules, automations and statecharts mean, as guarded commands."""
