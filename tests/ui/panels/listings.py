"""Reads and clicks the lists of the panels."""

from workbench.model.refs import Ref

NIGHT = Ref("rule", "night")
