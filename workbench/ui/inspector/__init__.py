def install(shell):
    pass


def edit_selection(shell):
    pass
