"""Runs the command in a process of its own, and reads its output."""


def first_id(command, *words):
    return command("verify", *words, "--json")[1]["findings"][0]["id"]
