"""Runs GoogleSQL over the double's tables. Reads JSON on stdin; the argument is a scratch folder."""

import json
import sys
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

Json = dict[str, Any]

# Timestamps carry no zone: all are UTC.
TYPES: dict[str, str] = {"STRING": "VARCHAR", "INTEGER": "BIGINT", "FLOAT": "DOUBLE"}


def column_type(field: Json) -> str:
    name: str = TYPES.get(field["type"], field["type"])
    if name == "RECORD":
        name = "STRUCT(" + ", ".join(f'"{f["name"]}" {column_type(f)}' for f in field["fields"]) + ")"
    return name + "[]" if field.get("mode") == "REPEATED" else name


def as_stored(fields: list[Json], row: Json) -> Json:
    """BigQuery reads a missing list as an empty one, and ignores the case of names."""
    given = {name.lower(): value for name, value in row.items()}
    stored: Json = {}
    for field in fields:
        value = given.get(field["name"].lower())
        if field.get("mode") == "REPEATED":
            value = [as_stored(field["fields"], v) if "fields" in field else v for v in value or []]
        stored[field["name"]] = value
    return stored


def full_name(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)


class Warehouse:
    def __init__(self, now: str, scratch: Path) -> None:
        self.now = now
        self.scratch = scratch
        self.names: dict[str, str] = {}
        self.partitioned_by: dict[str, str] = {}
        self.db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

    def add(self, table: Json) -> None:
        name, definition = table["name"], table["definition"]
        if "view" in definition:
            tree = sqlglot.parse_one(definition["view"]["query"], read="bigquery")
            self.require_pruning(name, tree)
            self.db.execute(f'CREATE VIEW "{name}" AS {self.translate(tree)}')
        else:
            fields = definition["schema"]["fields"]
            file = self.scratch / "rows.json"
            file.write_text("".join(json.dumps(as_stored(fields, row)) + "\n" for row in table["rows"] or []))
            columns = {field["name"]: column_type(field) for field in fields}
            self.db.execute(
                f"""CREATE TABLE "{name}" AS FROM read_json(?, format = 'newline_delimited', columns = {columns})""",
                [str(file)],
            )
            if field := definition.get("timePartitioning", {}).get("field"):
                self.partitioned_by[name] = field
        self.names[name] = self.names[definition["tableReference"]["tableId"]] = name

    def require_pruning(self, view: str, tree: exp.Expression) -> None:
        for table in tree.find_all(exp.Table):
            field = self.partitioned_by.get(full_name(table))
            if field is None:
                continue
            where = table.parent_select.args.get("where")
            condition = where.this if where else exp.true()
            terms = condition.flatten() if isinstance(condition, exp.And) else [condition]
            if not any(
                isinstance(term, (exp.GT, exp.GTE))
                and isinstance(term.left, exp.Column)
                and term.left.name == field
                and term.left.table in ("", table.alias_or_name)
                and not term.right.find(exp.Column, exp.Select)
                for term in terms
            ):
                sys.exit(f"view {view} reads {full_name(table)} with no constant bound on {field}")

    def translate(self, tree: exp.Expression) -> str:
        now = sqlglot.parse_one(f"CAST('{self.now}' AS TIMESTAMP)", read="duckdb")

        def rewrite(node: exp.Expression) -> exp.Expression:
            if isinstance(node, exp.CurrentTimestamp):
                return now.copy()
            if isinstance(node, exp.CurrentDate):
                return exp.cast(now.copy(), "DATE")
            if isinstance(node, exp.Table) and full_name(node) in self.names:
                alias = node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(node.name))
                return exp.Table(this=exp.to_identifier(self.names[full_name(node)]), alias=alias)
            return node

        return tree.transform(rewrite).sql("duckdb", identify=True, unsupported_level=sqlglot.ErrorLevel.RAISE)

    def query(self, sql: str) -> list[dict[str, str]]:
        translated = self.translate(sqlglot.parse_one(sql, read="bigquery"))
        cursor = self.db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({translated})")
        names = [column[0] for column in cursor.description]
        return [{n: "NULL" if v is None else v for n, v in zip(names, row)} for row in cursor.fetchall()]


def main() -> None:
    given: Json = json.load(sys.stdin.buffer)
    warehouse = Warehouse(given["now"], Path(sys.argv[1]))
    warehouse.db.execute("SET TimeZone = 'UTC'")
    for table in sorted(given["tables"], key=lambda t: "view" in t["definition"]):
        warehouse.add(table)
    json.dump([warehouse.query(sql) for sql in given["queries"]], sys.stdout)


main()
