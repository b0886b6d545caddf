from .parts import Fails, files_holding, first_unaccounted

__all__ = ["Fails", "files_holding", "first_unaccounted"]
