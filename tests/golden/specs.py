"""Specs of our own, each in another style of API. A change here changes the golden files."""

from tests.support.rest import FLAG, NUMBER, TEXT, collection, document, listing, obj, op
from tests.support.small_specs import ref

UUID = {"type": "string", "format": "uuid"}


def query(name, schema=TEXT, **more):
    return {"name": name, "in": "query", "schema": schema, **more}


def in_path(name, schema=TEXT, **more):
    return {"name": name, "in": "path", "required": True, "schema": schema, **more}


def also(operation, *statuses):
    """The operation with further documented statuses."""
    return operation | {"responses": operation["responses"] | {str(it): {"description": ""} for it in statuses}}


def shop():
    """Flat REST with foreign keys, limits, actions, an account and a bearer token."""
    product = obj(
        name_=TEXT | {"maxLength": 40},
        price_=NUMBER | {"minimum": 1, "maximum": 999},
        category_id_=NUMBER,
        description=TEXT,
    )
    line = obj(product_id_=NUMBER, quantity_=NUMBER | {"minimum": 1})
    paging = [query("limit", NUMBER | {"maximum": 100}), query("offset", NUMBER), query("sort"), query("name")]
    operations = {
        **collection("/categories", obj(name_=TEXT), ref("Category")),
        **collection("/products", product, ref("Product")),
        "GET /products": op(returns=listing(ref("Product")), parameters=paging),
        "GET /products/slug/{slug}": op(returns=ref("Product")),
        "PATCH /products/{id}": also(op(obj(name=TEXT, description=TEXT), ref("Product")), 404),
        "POST /products/search": op(obj(text_=TEXT), listing(ref("Product"))),
        "POST /products/bulk_update": op(obj(price=NUMBER)),
        "DELETE /products": op(status=204),
        "POST /orders": op(obj(lines_=listing(line) | {"minItems": 1}, note=TEXT), ref("Order"), 201),
        "GET /orders/{id}": op(returns=ref("Order")),
        "DELETE /orders/{id}": op(status=204),
        "POST /orders/{id}/cancel": op(returns=ref("Order")),
        "POST /refunds/issue": op(obj(order_id_=NUMBER)),
        "GET /warehouses": op(returns=listing(obj(id=NUMBER, name=TEXT))),
        "GET /warehouses/{id}": op(returns=obj(id=NUMBER, name=TEXT)),
        "POST /warehouses/{id}/recount": op(),
        "POST /stock/move": op(obj(warehouse_id_=NUMBER)),
        "POST /login": op(obj(username_=TEXT, password_=TEXT), security=[]),
        "GET /logout": op(),
        "GET /me": op(returns=obj(name=TEXT)),
        "PUT /me": op(obj(name=TEXT)),
        "POST /me/password": op(obj(password_=TEXT)),
        "PUT /settings": op(obj(currency=TEXT)),
    }
    spec = document(
        operations,
        Category=obj(id=NUMBER, name=TEXT),
        Product=obj(id=NUMBER | {"readOnly": True}, name=TEXT, slug=TEXT, price=NUMBER, description=TEXT),
        Order=obj(id=NUMBER, note=TEXT, status=TEXT),
    )
    spec["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    spec["paths"]["/orders/{id}"]["get"]["security"] = [{"token": []}]
    return spec


def library():
    """Deep REST: keys side by side, things made at one path and kept at another, associations and renames."""
    shelf = "/shelves/{owner}/{shelf}"
    operations = {
        "POST /admin/users": op(obj(username_=TEXT, email_=TEXT, password=TEXT), ref("User"), 201),
        "GET /users/{username}": op(returns=ref("User")),
        "DELETE /admin/users/{username}": op(status=204),
        "POST /user/shelves": op(obj(name_=TEXT, public=FLAG), ref("Shelf"), 201),
        f"GET {shelf}": op(returns=ref("Shelf")),
        f"PATCH {shelf}": op(obj(name=TEXT | {"example": "poetry"}, description=TEXT), ref("Shelf")),
        f"DELETE {shelf}": op(status=204),
        f"POST {shelf}/transfer": op(obj(new_owner_=TEXT), ref("Shelf"), 202),
        f"POST {shelf}/copies": op(obj(name=TEXT), ref("Shelf"), 201),
        f"POST {shelf}/books": op(obj(title_=TEXT, reviewers=listing(TEXT)), ref("Book"), 201),
        f"GET {shelf}/books": op(returns=listing(ref("Book"))),
        f"GET {shelf}/books/{{index}}": op(returns=ref("Book")),
        f"PUT {shelf}/books/{{index}}/lock": op(status=204),
        f"DELETE {shelf}/books/{{index}}/lock": op(status=204),
        f"POST {shelf}/books/{{index}}/comments": op(obj(body_=TEXT), ref("Comment"), 201),
        f"GET {shelf}/books/comments/{{id}}": op(returns=ref("Comment")),
        f"DELETE {shelf}/books/comments/{{id}}": op(status=204),
        f"PUT {shelf}/readers/{{username}}": op(status=204),
        f"GET {shelf}/readers/{{username}}": op(status=204),
        f"DELETE {shelf}/readers/{{username}}": op(status=204),
        f"DELETE {shelf}/scans/{{id}}": op(status=204),
        f"GET {shelf}/export/{{format}}": op(parameters=[in_path("format", {"enum": ["csv", "xml"]})]),
    }
    return document(
        operations,
        numbers=("id", "index"),
        User=obj(id=NUMBER, login=TEXT),
        Shelf=obj(id=NUMBER, name=TEXT, description=TEXT, owner=ref("User")),
        Book=obj(id=NUMBER, number=NUMBER, title=TEXT),
        Comment=obj(id=NUMBER, body=TEXT),
    )


def storage():
    """Envelopes, creation by PUT, and keys that the client picks."""
    data = obj(data=obj(id=TEXT, title=TEXT))
    operations = {"DELETE /vaults": op(), "GET /vaults": op(returns=obj(data=listing(obj(id=TEXT))))}
    for path in ("/vaults/{vault_id}", "/vaults/{vault_id}/entries/{entry_id}"):
        operations |= {
            f"PUT {path}": also(op(obj(data=obj(title=TEXT)), data, 201), 200),
            f"GET {path}": op(returns=data),
            f"DELETE {path}": op(returns=data),
        }
    operations |= {
        "POST /vaults/{vault_id}/entries": op(obj(data=obj()), data, 201),
        "DELETE /vaults/{vault_id}/entries": op(),
        "POST /batch": op(obj(requests_=listing(obj()))),
        "PUT /pets": op(obj(id=NUMBER, name_=TEXT)),
        "POST /pets": op(obj(name_=TEXT), obj(id=NUMBER, name=TEXT)),
        "DELETE /pets/{id}": op(),
        "PUT /flags/{name}": op(obj(on_=FLAG)),
    }
    return document(operations)


def scheduler():
    """UUIDs, filters by POST, bulk changes, and creations that may answer with what was there."""
    operations = {
        **collection("/jobs", obj(name_=TEXT), ref("JobResponse"), key="job_id"),
        **collection("/job_runs", obj(job_id_=UUID), ref("JobRunResponse"), key="run_id"),
        **collection("/tickets", obj(size_=NUMBER), obj(id=UUID), key="ticket_id"),
        **collection("/slots", obj(size_=NUMBER), obj(id=UUID), key="slot_id", status=200),
        "GET /job_runs": op(returns=listing(ref("JobRunResponse"))),
        "GET /tickets": op(returns=listing(obj(id=UUID))),
        "POST /tickets/{ticket_id}/punch": op(),
        "GET /jobs/name/{name}": op(returns=ref("JobResponse")),
        "POST /jobs/filter": op(obj(limit=NUMBER, job_ids=listing(UUID)), listing(ref("JobResponse"))),
        "POST /jobs/pause": op(obj(ids_=listing(UUID) | {"minItems": 1})),
        "POST /jobs/bulk_delete": op(obj()),
        "POST /logs/delete_by_query": op(obj()),
        "POST /admin/reset": op(),
        "POST /job_runs/{run_id}/set_state": op(obj(state_={"type": "string", "enum": ["DONE", "FAILED"]})),
        "POST /rates/convert": op(obj(amount_=NUMBER)),
    }
    return document(
        operations, numbers=(), JobResponse=obj(id=UUID, name=TEXT), JobRunResponse=obj(id=UUID, job_id=UUID)
    )


def procedures():
    """Every operation is a POST, and keys travel in the body."""
    names = ("add", "get", "delete", "list", "changepw")
    operations = {f"POST /v3/user/{name}": op(obj(name_=TEXT), obj(name=TEXT)) for name in names}
    return document(operations | {"POST /v3/auth/disable": op(obj()), "POST /v3/kv/range": op(obj(key=TEXT))})


def linked():
    """Keys that only links, a `Location` header, descriptions and examples give away."""
    link = {"links": {"get": {"operationId": "getParcel", "parameters": {"code": "$response.body#/tracking/serial"}}}}
    example = [in_path("zone", example="eu-1")]
    operations = {
        "POST /shipments": op(obj(label_=TEXT), obj(tracking=obj(serial=TEXT)), 201, link),
        "GET /parcels/{code}": op(operationId="getParcel"),
        "DELETE /parcels/{code}": op(status=204),
        "POST /depots": op(obj(name_=TEXT), None, 201, {"headers": {"Location": {"schema": TEXT}}}),
        "GET /depots/{id}": op(),
        "DELETE /depots/{id}": op(status=204),
        "POST /stamps": op(obj(name_=TEXT), obj(id=NUMBER, name=TEXT), 201),
        "DELETE /stamps/{stamp}": op(status=204, parameters=[in_path("stamp", description="name of the stamp")]),
        "POST /zones/{zone}/routes": op(obj(name_=TEXT), obj(id=NUMBER), 201, parameters=example),
        "GET /zones/{zone}/routes/{id}": op(parameters=example),
        "POST /zones/{zone}/scan": op(parameters=example),
        "POST /translate/{text}": op(),
    }
    return document(operations)


SPECS = {spec.__name__: spec for spec in (shop, library, storage, scheduler, procedures, linked)}
