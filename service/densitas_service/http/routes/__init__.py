"""The routes, in one module for each group."""

from densitas_service.http.routes import aliases, console, health, inference, models, questions

ROUTES = [
    route for module in (models, questions, aliases, inference, health, console) for route in module.router.routes
]
