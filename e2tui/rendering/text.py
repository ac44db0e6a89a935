"""Formats numbers and user-supplied text for display."""


def format_duration(seconds: float) -> str:
    """Format `seconds` like 0:07, 12:30, 3:04:05 or 2d 03:04."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d {hour:02}:{minute:02}"
    return f"{hour}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def format_elapsed(seconds: float) -> str:
    """Format `seconds` like `format_duration`, or like 0.04s under ten seconds."""
    return f"{seconds:.2f}s" if seconds < 9.995 else format_duration(round(seconds))


def format_si(number: float) -> str:
    """Format `number` like 950, 6.1k or 12M."""
    for unit in ("", "k", "M", "G"):
        if number < 999.5:
            return f"{number:.1f}{unit}" if unit and number < 9.95 else f"{number:.0f}{unit}"
        number /= 1000
    return f"{number:.0f}T"


def format_percent(fraction: float) -> str:
    """Format `fraction` like 35%, 0.4% or .02%, in at most four characters."""
    if 0 < fraction < 0.00095:
        return f"{fraction:.2%}"[1:]
    return f"{fraction:.1%}" if 0 < fraction < 0.0995 else f"{fraction:.0%}"


def format_temperature(temperature: float) -> str:
    """Format `temperature` in at most five characters."""
    return f"{temperature:.3f}" if temperature < 1 else f"{temperature:#.4g}".rstrip(".")


def format_count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sanitise_text(text: str) -> str:
    """Replace each unprintable character of `text`, such as a control code, with "?"."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)
