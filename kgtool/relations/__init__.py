"""Relations between topics."""

from kgtool.relations.classify import Answer, Classification, classify

__all__ = ["Answer", "Classification", "classify"]
