"""Countries and states. LCSH keeps them in another file, so its own does not say what they are."""

from functools import cache
from itertools import product
from string import ascii_uppercase

_NO_PLACES = {"European Union", "Eurozone", "United Nations"}
_REGIONS = (
    "Africa|Antarctica|Asia|Europe|North America|South America|Latin America|Middle East|Great Britain"
    "|England|Scotland|Wales|Russia|Soviet Union|Turkey|Korea|Congo|Hong Kong|Macao|Myanmar|Cabo Verde"
    "|Russian Federation|Sao Tome and Principe|Saint Vincent and the Grenadines"
)
_STATES = (
    "Alabama|Alaska|Arizona|Arkansas|California|Colorado|Connecticut|Delaware|District of Columbia|Florida"
    "|Hawaii|Idaho|Illinois|Indiana|Iowa|Kansas|Kentucky|Louisiana|Maine|Maryland|Massachusetts|Michigan"
    "|Minnesota|Mississippi|Missouri|Montana|Nebraska|Nevada|New Hampshire|New Jersey|New Mexico|New York"
    "|North Carolina|North Dakota|Ohio|Oklahoma|Oregon|Pennsylvania|Rhode Island|South Carolina|South Dakota"
    "|Tennessee|Texas|Utah|Vermont|Virginia|Washington|West Virginia|Wisconsin|Wyoming"
    "|Alberta|British Columbia|Manitoba|New Brunswick|Newfoundland and Labrador|Northwest Territories"
    "|Nova Scotia|Nunavut|Ontario|Prince Edward Island|Quebec|Saskatchewan|Yukon"
    "|Australian Capital Territory|New South Wales|Northern Territory|Queensland|South Australia|Tasmania"
    "|Victoria|Western Australia"
)


def is_place(text: str) -> bool:
    # `Paris (France)`, `Georgia (Republic)`, `Europe, Western`
    name, _, within = text.removesuffix(")").partition(" (")
    return bool({name.partition(",")[0], within.rpartition(", ")[2]} & _places())


@cache
def _places() -> frozenset[str]:
    from langcodes import Language

    codes = map("".join, product(ascii_uppercase, repeat=2))
    names = {Language.make(territory=code).territory_name() for code in codes} - _NO_PLACES
    countries = (name.replace("&", "and").replace("St.", "Saint").replace("’", "'") for name in names)
    return frozenset([*countries, *f"{_REGIONS}|{_STATES}".split("|")])
