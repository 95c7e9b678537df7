"""Open-Meteo's two endpoints."""

from dataclasses import dataclass, field
from typing import Literal, TypeVar
from zoneinfo import ZoneInfo

import aiohttp
import structlog
from pydantic import BaseModel, ValidationError

from agent.errors import ToolError
from agent.retry import wait_asked_for

Unit = Literal["celsius", "fahrenheit"]
Answer = TypeVar("Answer", bound=BaseModel)

FORECAST_DAYS = 16

log = structlog.get_logger()


class Town(BaseModel):
    name: str
    latitude: float
    longitude: float
    timezone: ZoneInfo = ZoneInfo("UTC")
    country_code: str = ""
    admin1: str = ""  # the state or province
    admin2: str = ""
    population: int = 0


class _Towns(BaseModel):
    results: list[Town] = []


class Current(BaseModel):
    temperature_2m: float | None
    apparent_temperature: float | None
    relative_humidity_2m: float | None
    wind_speed_10m: float | None
    weather_code: int | None


class Hourly(BaseModel):
    time: list[int]
    temperature_2m: list[float | None]
    precipitation_probability: list[float | None]


class Daily(BaseModel):
    """From today on."""

    weather_code: list[int | None]
    temperature_2m_min: list[float | None]
    temperature_2m_max: list[float | None]
    precipitation_probability_max: list[float | None]


class Forecast(BaseModel):
    current: Current
    hourly: Hourly
    daily: Daily


@dataclass(frozen=True, slots=True)
class OpenMeteo:
    """An address left empty is Open-Meteo's own: the free one, or with a key the paid one."""

    key: str = field(default="", repr=False)
    forecast_url: str = ""
    geocoding_url: str = ""

    async def search(self, name: str, language: str) -> list[Town]:
        url = f"{self._base(self.geocoding_url, 'geocoding-api')}/search"
        return (await self._get(url, _Towns, name=name, language=language, count=50)).results

    async def forecast(self, town: Town, days: int, unit: Unit) -> Forecast:
        return await self._get(
            f"{self._base(self.forecast_url, 'api')}/forecast",
            Forecast,
            latitude=town.latitude,
            longitude=town.longitude,
            timezone=town.timezone.key,
            timeformat="unixtime",  # its local times keep one offset across a change of the clocks
            forecast_days=days,
            temperature_unit=unit,
            wind_speed_unit="ms" if unit == "celsius" else "mph",
            current=",".join(Current.model_fields),
            hourly=",".join(name for name in Hourly.model_fields if name != "time"),
            daily=",".join(Daily.model_fields),
        )

    def _base(self, given: str, host: str) -> str:
        return given.rstrip("/") or f"https://{'customer-' if self.key else ''}{host}.open-meteo.com/v1"

    async def _get(self, url: str, answer: type[Answer], **query: str | float) -> Answer:
        """No error of aiohttp's is passed on, since they quote the address and so the key."""
        query |= {"apikey": self.key} if self.key else {}
        try:
            async with aiohttp.ClientSession(trust_env=True) as session, session.get(url, params=query) as response:
                status, body = response.status, await response.read()
        except aiohttp.ClientError as error:
            raise ToolError(type(error).__name__, temporary=True) from None
        if status == 429 or status >= 500:
            raise ToolError(f"status {status}", temporary=True, retry_after=wait_asked_for(response.headers))
        try:
            return answer.model_validate_json(body if status == 200 else b"")
        except ValidationError:
            log.warning("weather service gave no usable answer: check the OPEN_METEO_ settings", status=status)
            raise ToolError(f"The weather service gave no usable answer ({status}).", code="unavailable") from None
