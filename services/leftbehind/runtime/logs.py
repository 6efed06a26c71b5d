"""Structured logs on standard error: readable on a terminal, one JSON object a line elsewhere."""

import logging
import sys

import structlog
from structlog.typing import FilteringBoundLogger, Processor

log: FilteringBoundLogger = structlog.get_logger()


class _LibraryLogs(logging.Handler):
    """Gives what uvicorn, gRPC and asyncio report the same form as the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        report = log.error if record.levelno >= logging.ERROR else log.warning
        report("%s", record.getMessage(), logger=record.name, exc_info=record.exc_info)


def configure_logs(service: str, level: str) -> None:
    renderer: Processor = (
        # Plain tracebacks, because the rich ones print local variables, secrets among them.
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[
            lambda _logger, _level, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Never below warnings, where httpx names the webhook's URL, which may hold a token.
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryLogs(logging.WARNING)])
