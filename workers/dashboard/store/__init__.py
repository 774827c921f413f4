"""The pages of one store."""

from fastapi import APIRouter

ROUTERS: tuple[APIRouter, ...] = ()
