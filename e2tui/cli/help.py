"""Plain `--help` pages that begin with what a new user needs. Typer's boxes take twice as long."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMAND_GROUPS = {
    ("watch", "run", "resume"): "Search with or without the dashboard; continue.",
    ("runs", "attach", "stop"): "List, view and stop runs.",
    ("score", "show", "diff", "export"): "Check, draw, compare and convert boards.",
    ("puzzles", "info", "generate"): "List, inspect and design puzzles.",
    ("count", "sample"): "Count solutions; sample in equilibrium.",
    ("batch", "report", "bench", "lab"): "Compare, measure and demonstrate the methods.",
}
MAIN_OPTIONS = ("--seconds", "--clues", "--out", "--detach", "--watch", "--json", "--method")
MIN_PARAMETERS_FOR_MAIN_SECTION = 20
_ARGUMENTS_HEADING, _MAIN_HEADING = "Arguments", "Main options"
_GENERAL_HEADINGS = (_ARGUMENTS_HEADING, _MAIN_HEADING, "Options", "Limits", "Search", "Puzzle")


class GroupedHelpRoot(TyperGroup):
    """The root command, whose help fits a terminal of 80×24."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(", ".join(names), text) for names, text in COMMAND_GROUPS.items()])
        records = filter(None, (each.get_help_record(ctx) for each in self.get_params(ctx)))
        with formatter.section("Options"):
            formatter.write_dl(list(records))


class SectionedHelpCommand(TyperCommand):
    """A command whose help lists the main options, the general ones, and then the methods'."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        main_parameters = [
            parameter
            for flag in MAIN_OPTIONS
            for parameter in parameters
            if flag in parameter.opts and len(parameters) >= MIN_PARAMETERS_FOR_MAIN_SECTION
        ]
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _GENERAL_HEADINGS}
        for parameter in dict.fromkeys([*main_parameters, *parameters]):
            if record := parameter.get_help_record(ctx):
                name, text = record
                if parameter.param_type_name == "argument":
                    heading, name = _ARGUMENTS_HEADING, name.partition(" <")[0]
                elif parameter in main_parameters:
                    heading = _MAIN_HEADING
                else:
                    heading = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(heading, []).append((name, text))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=24)
