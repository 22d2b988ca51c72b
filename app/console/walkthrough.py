"""What makes /docs a walk-through: its opening steps, and examples that run one after another unedited."""

from typing import Any

DATASET, MODEL = "penguins.csv", "penguins"
STEPS = f"""
To try the service, open these three routes in this order. In each, press **Try it out** and then **Execute**.
Their examples need no editing.

1. **POST /datasets** stores a table under the name `{DATASET}`. The example holds a few penguins.
   For the whole table, choose `multipart/form-data` and the file `examples/penguins.csv`.
2. **POST /jobs** trains the model `{MODEL}` on that table, and waits until it is ready.
3. **POST /models/{{ref}}/predict** asks the model for a penguin's species.

If the server needs a key, press **Authorize** first. The [console](.) does the same with forms and charts.
"""
# By a parameter's place and name. Swagger UI fills a field from `example`.
_EXAMPLES = {
    ("path", "ref"): MODEL,
    ("path", "name"): MODEL,
    ("path", "alias"): "staging",
    ("query", "name"): DATASET,
    ("query", "wait"): 60,
}


def add_walkthrough(openapi: dict[str, Any]) -> None:
    openapi["info"]["description"] = STEPS
    for path in openapi["paths"].values():
        for operation in path.values():
            for parameter in operation.get("parameters", []):
                if example := _EXAMPLES.get((parameter["in"], parameter["name"])):
                    parameter["example"] = example
    # Swagger UI starts with the first kind of body, and only this one needs no file.
    upload = openapi["paths"]["/datasets"]["post"]["requestBody"]
    upload["content"] = {"application/json": upload["content"]["application/json"], **upload["content"]}
