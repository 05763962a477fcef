"""The texts of a machine that are typed in place."""

from functools import partial

from msgspec.structs import replace

from workbench.language import parsing
from workbench.language.printing import as_written, show_label, steps_as_written
from workbench.language.tokens import ExpressionError
from workbench.model import edits
from workbench.model.expressions import TRUE
from workbench.model.machines import State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui.canvas.editor import Editor
from workbench.ui.canvas.inline import Prompt
from workbench.ui.widgets.vocabulary import words

DETAILS = {"while": "Invariant", "entry": "Entry Steps", "exit": "Exit Steps"}  # By the tag of their row.


def transition_prompt(editor: Editor, ref: Ref) -> Prompt:
    """The prompt for a transition's label.

    A label that was imported as prose stays prose until it is written in the language.
    """
    transition = edits.transition_of(editor.document.project, ref)
    only_prose = bool(transition.label) and not show_label(transition)

    in_template = _is_template(editor, ref)
    parse_label = parsing.parse_template_label if in_template else parsing.parse_label

    def read(text: str) -> Transition:
        try:
            return parse_label(text, replace(transition, label="") if only_prose else transition)
        except ExpressionError:
            if only_prose and not any(mark in text for mark in ("[", ":=")):
                return replace(transition, label=text.strip())
            raise

    def change(text: str) -> tuple[Project, list[Ref]]:
        return edits.put_transition(editor.pinned(), ref.owner, read(text)), [ref]

    shown = transition.label if only_prose else show_label(transition)
    hint = "channel! [guard] / x = 0" if in_template else "event [guard] / x := 0"
    return Prompt("Transition", shown, change, partial(words, editor.document.project), hint)


def _is_template(editor: Editor, ref: Ref) -> bool:
    return edits.machine_of(editor.document.project, ref.owner).has_code


def detail_text(state: State, tag: str) -> str:
    if tag == "while":
        return "" if state.invariant == TRUE else as_written(state.invariant)
    return steps_as_written(state.entry if tag == "entry" else state.exit)


def detail_prompt(editor: Editor, ref: Ref, tag: str) -> Prompt:
    state = edits.state_of(editor.document.project, ref)

    in_template = _is_template(editor, ref)
    parse_condition = parsing.parse_template_condition if in_template else parsing.parse_condition
    parse_steps = parsing.parse_template_steps if in_template else parsing.parse_steps

    def change(text: str) -> tuple[Project, list[Ref]]:
        fields = {"invariant": parse_condition(text)} if tag == "while" else {tag: parse_steps(text)}
        return edits.put_state(editor.pinned(), ref.owner, replace(state, **fields)), [ref]

    hint = "x <= 5" if tag == "while" else "x := 0"
    return Prompt(DETAILS[tag], detail_text(state, tag), change, partial(words, editor.document.project), hint)


def caption_prompt(editor: Editor, ref: Ref, state: State) -> Prompt:
    """The prompt for the label that a state shows in place of its name."""

    def change(text: str) -> tuple[Project, list[Ref]]:
        return edits.put_state(editor.pinned(), ref.owner, replace(state, label=text.strip())), [ref]

    return Prompt("Label", state.label, change)
