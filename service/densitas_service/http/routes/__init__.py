"""The routes, in one module for each group."""

from densitas_service.http.routes import aliases, console, health, inference, models, previews, questions

ROUTES = [
    route
    for module in (models, previews, questions, aliases, inference, health, console)
    for route in module.router.routes
]
