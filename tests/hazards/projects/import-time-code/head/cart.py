import dataclasses


@dataclasses.dataclass
class Cart:
    items: int = 0
    tax: int = 5
