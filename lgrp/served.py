"""The code that MLflow runs for an exported model."""

from typing import Any

from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel
from pandas import DataFrame

from lgrp.data.formats import lines
from lgrp.data.formats.records import at
from lgrp.data.instance import MAX_DISTANCE, Instance
from lgrp.errors import UserError
from lgrp.extractor import Extractor


class Served(PythonModel):
    def load_context(self, context: Any) -> None:
        self.extractor = Extractor.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: DataFrame, params: Any = None) -> Any:
        """Instance lines, as a table or a list, in; the lines of `lgrp predict` out."""
        # With this type hint MLflow imposes no schema, which a mention's two forms wouldn't fit.
        if isinstance(model_input, DataFrame):
            model_input = [row.dropna().to_dict() for _, row in model_input.iterrows()]
        pairs: list[Instance] = []
        try:
            for number, record in enumerate(model_input, 1):
                with at(f"record {number}"):
                    for item in lines.read(record):
                        pairs += [item] if isinstance(item, Instance) else item.pairs(MAX_DISTANCE)
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return [prediction.as_line() for prediction in self.extractor.predict_all(pairs)]


set_model(Served())
