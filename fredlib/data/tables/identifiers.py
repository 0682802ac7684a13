"""Tells the columns that say which row, day or person it is, and so describe nothing."""

import re

from fredlib.data.tables.table import Column

#: Text with more different values than this is never read as categories.
MOST_CATEGORIES = 100
#: How many cells are looked at to tell what a column holds.
SAMPLE = 1000

_COUNTED = "(account|case|code|customer|order|patient|record|row|sample|serial|subject|ticket|user)"
_CERTAIN_HEADER = re.compile(rf"\b({_COUNTED}?id|[gu]uid|identifier|(?<!to )date|timestamp)\b")
_LIKELY_HEADER = re.compile(
    rf"^(index|unnamed \d+|{_COUNTED})$|{_COUNTED} ?num(ber)?$|\b(code|idx|key|mrn|n[or]|ssn)$"
)
_PERSON = (
    "(applicant|author|child|client|customer|doctor|employee|member|nurse|owner|participant"
    "|patient|person|physician|player|pupil|respondent|student|subject|teacher|user)"
)
_PERSONAL_HEADER = re.compile(
    rf"^((first|last|full|given|family|middle|sur|fore|nick|{_PERSON}) ?)?name$"
    rf"|^{_PERSON}( ?(id|code|no|number))?$"
    r"|\b(e ?mail|(tele)?phone|mobile|street|home)( ?(address|no|number))?$"
    r"|^(address|mrn|ssn)$"
)
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")
_CODE = re.compile(r"[A-Za-z].*\d|\d.*[A-Z]$")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-03-10
    r"|\d{1,2}[./]\d{1,2}[./]\d{2,4}\b"  # 10/03/2024
    rf"|(\d\d?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )\d{{2,4}}\b"  # 10 Mar 2024, March 10, 2024
)
_YES_OR_NO = {"", "y", "n", "yes", "no", "true", "false", "unknown", "0", "1"}


def has_many_values(column: Column) -> bool:
    """Over 100 different ones, or over 10 and more than one for every two rows."""
    return len(column.distinct[1]) > min(MOST_CATEGORIES, max(10, len(column) // 2))


def counts_rows(column: Column) -> bool:
    """Whether a first column is nameless, or numbers many rows 1, 2, 3, ..., in any order."""
    if str(column.name) in ("", "Unnamed: 0"):
        return True
    if not all(cell.removeprefix("-").isdecimal() for cell in column.head(SAMPLE)):
        return False
    texts = column.distinct[1]
    return len(texts) == len(column) and {str(number) for number in range(1, 20)} < set(texts)


def is_named_as_identifier(column: Column) -> bool:
    """By a header such as `PatientID` or `case no.`, if the values bear it out."""
    header = _words_of_header(column)
    is_certain = _CERTAIN_HEADER.search(header)
    if not is_certain and not _LIKELY_HEADER.search(header):
        return False
    if _has_fractions(column):
        return False
    # An ID or a date may recur. A name such as `NO` may also be that of a measurement.
    if is_certain and has_many_values(column):
        return True
    return len(column.distinct[1]) > 0.9 * len(column)


def holds_codes(column: Column) -> bool:
    """Whether a column of many values has codes such as `PC 17` among them."""
    if not has_many_values(column) or _has_fractions(column):
        return False
    cells = column.head(SAMPLE)
    codes = {cell for cell in cells if _CODE.match(cell)}
    return len(codes) > max(2, len(cells) // 100)


def holds_dates(column: Column) -> bool:
    """Whether most of the column's different values begin with a date."""
    dates = [bool(_DATE.match(text)) for text in column.distinct[1] if text]
    return sum(dates) > len(dates) / 2


def names_people(column: Column) -> bool:
    """By a header such as `patient`, `last name` or `e-mail`, unless the cells say yes or no."""
    if not _PERSONAL_HEADER.search(_words_of_header(column)):
        return False
    return not all(text.lower() in _YES_OR_NO for text in column.distinct[1])


def _words_of_header(column: Column) -> str:
    """`PatientID` becomes "patient id", and `Row #` "row no"."""
    header = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(column.name)).replace("#", " no")
    return re.sub(r"[\W_]+", " ", header).lower().strip()


def _has_fractions(column: Column) -> bool:
    """Fractions are measurements."""
    return any(_FRACTION.fullmatch(cell) for cell in column.head(SAMPLE))
