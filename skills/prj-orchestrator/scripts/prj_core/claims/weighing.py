from .findings import weigh_findings as with_claims

__all__ = ["with_claims"]
