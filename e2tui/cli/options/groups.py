"""Groups of options that are declared once and shared between commands."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from types import GenericAlias
from typing import Annotated, Any, Literal, get_args

import msgspec
import typer

from e2tui.options import OptionField, convert_options, is_tuple_option, list_options
from e2tui.search.registry import METHODS, Settings, list_methods_taking, takes_setting

type Function = Callable[..., Any]


def _get_parameters(function: Function) -> Mapping[str, inspect.Parameter]:
    """Return the parameters, allowing annotations that are imported only for type checking."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def with_options(**groups: Function) -> Callable[[Function], Function]:
    """Replace each named parameter of a command by the options of a group.

    A group is a function whose parameters are options. The command gets what it returns.
    """

    def decorate(command: Function) -> Function:
        members = {name: _get_parameters(group) for name, group in groups.items()}

        @functools.wraps(command, assigned=("__name__", "__doc__"))
        def call_command(**options: object) -> object:
            values = {
                name: group(**{member: options.pop(member) for member in members[name]})
                for name, group in groups.items()
            }
            return command(**values, **options)

        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, original in _get_parameters(command).items()
            for parameter in members.get(name, {name: original}).values()
        ]
        vars(call_command)["__signature__"] = inspect.Signature(parameters)
        return call_command

    return decorate


def build_option_group(struct_type: type[msgspec.Struct]) -> Function:
    """Return a group with an option for each field of `struct_type`. Its value is the struct."""
    return _build_group(
        (_build_parameter(field) for field in list_options(struct_type)),
        lambda values: convert_options(values, struct_type),
    )


def build_method_group(method: str) -> Function:
    """Return a group of the settings that `method` takes. Its value is their `Settings`."""
    fields = (field for field in list_options(Settings) if takes_setting(method, field.name))
    return _build_group(
        (
            _build_parameter(field, names_methods=False)
            for field in fields
            if field.name != "method"
        ),
        lambda values: convert_options(values | {"method": method}, Settings),
    )


def build_batch_group(*struct_types: type[msgspec.Struct], exclude: str) -> Function:
    """Return a group of repeatable options. Its value maps those given to their unparsed values."""
    fields = (field for each in struct_types for field in list_options(each))
    return _build_group(
        _build_parameter(field, is_override=True, is_repeatable=True)
        for field in fields
        if field.name != exclude
    )


def build_resume_group(struct_type: type[msgspec.Struct]) -> Function:
    """Return a group of the `on_resume` options. Its value maps those given to their values."""
    fields = (field for field in list_options(struct_type) if field.option.on_resume)
    return _build_group(_build_parameter(field, is_override=True) for field in fields)


def _build_group(parameters: Iterable[inspect.Parameter], convert: Function = dict) -> Function:
    def collect_values(**values: object) -> object:
        return convert({name: value for name, value in values.items() if value not in (None, [])})

    vars(collect_values)["__signature__"] = inspect.Signature(list(parameters))
    return collect_values


def _build_parameter(
    field: OptionField,
    *,
    is_override: bool = False,
    is_repeatable: bool = False,
    names_methods: bool = True,
) -> inspect.Parameter:
    """Return a Typer parameter. An override has no default, so it replaces only when given."""
    option, flag = field.option, field.flag
    value_type = str if option.parse else Literal[*option.choices] if option.choices else field.type
    if value_type is bool:
        flag += f"/--no-{flag[2:]}" if is_override or field.default else ""
    elif is_tuple_option(field) and not option.parse:
        value_type = GenericAlias(list, get_args(value_type)[0])
    elif is_repeatable:
        value_type = GenericAlias(list, value_type)
    default = None if is_override or field.default == () else field.default
    if option.parse and default is not None:
        default = f"{default}{option.unit}"
    section, text = _describe_methods(field) if names_methods else (option.section, option.help)
    info = typer.Option(flag, metavar=option.metavar, help=text, rich_help_panel=section)
    annotation = Annotated[value_type | None, info]  # type: ignore[valid-type]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _describe_methods(field: OptionField) -> tuple[str, str]:
    """Return the heading and help of `field`, which name the methods that take it."""
    option, methods = field.option, list_methods_taking(field.name)
    if methods == list(METHODS):
        return option.section, option.help
    section_fields = {f.name for f in list_options(Settings) if f.option.section == option.section}
    section_methods = [name for name, spec in METHODS.items() if section_fields & {*spec.settings}]
    excluded = ", ".join(method for method in section_methods if method not in methods)
    heading = f"{option.section} ({', '.join(section_methods)})"
    return heading, option.help + (f" Not for {excluded}." if excluded else "")
