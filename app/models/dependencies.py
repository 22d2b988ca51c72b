from typing import Annotated

from fastapi import Depends, Path, Request

from app.models.cache import LoadedModel, ModelCache

RefPath = Annotated[
    str, Path(description="`NAME`, `NAME:VERSION`, `NAME@ALIAS` or `NAME@latest`.", examples=["penguins"])
]


async def _models(request: Request) -> ModelCache:
    models: ModelCache = request.app.state.models
    return models


ModelsDep = Annotated[ModelCache, Depends(_models)]


async def _loaded_model(ref: RefPath, models: ModelsDep) -> LoadedModel:
    return await models.load(ref)


LoadedModelDep = Annotated[LoadedModel, Depends(_loaded_model)]
