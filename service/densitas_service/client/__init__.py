"""A typed client of the service. Its models answer the same calls, with the same types, as local ones."""

from densitas_service.client.connection import AccessError
from densitas_service.client.model import RemoteModel
from densitas_service.client.service import Client

__all__ = ["AccessError", "Client", "RemoteModel"]
