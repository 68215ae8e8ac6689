"""A market: each user's offers are hidden until they are published, and only the other user may review them."""

import json
from copy import deepcopy

from tests.support.calibrated import red
from tests.support.lending import SETTINGS
from tests.support.rest import NUMBER, TEXT, Store, collection, listing, obj, op
from tests.support.server import Reply

STATUS = TEXT | {"enum": ["draft", "published"]}
OFFER = obj(id=NUMBER, title=TEXT, city=TEXT, status=STATUS, likes=NUMBER, author=obj(username=TEXT))
REVIEW = obj(id=NUMBER, text=TEXT)
CITY = {"name": "city", "in": "query", "schema": TEXT}


def operations():
    found = collection("/offers", obj(title_=TEXT, city_=TEXT), OFFER)
    found |= collection("/offers/{offer_id}/reviews", obj(text_=TEXT), REVIEW)
    return found | {
        "GET /offers": op(returns=listing(OFFER), parameters=[CITY], operationId="catalogue"),
        "POST /offers/{id}/publish": op(returns=OFFER, operationId="publish"),
        "POST /offers/{id}/like": op(operationId="like"),
        "GET /authors/{username}": op(returns=obj(username=TEXT, offers=NUMBER), operationId="seller"),
    }


class Market(Store):
    def __init__(self, fault=None, *, published=0, lets_sellers_review=False):
        super().__init__()
        self.fault, self.others, self.lets_sellers_review = fault, published, lets_sellers_review

    def __call__(self, seen):
        if "authorization" not in seen.headers:
            return Reply(401)
        user, parts = seen.headers["authorization"].rpartition("-")[2], seen.path.split("/")
        offers = [it for path, it in self.things.items() if path.count("/") == 2]
        if parts[1] == "authors":
            count = self.others + sum(it["status"] == "published" for it in offers)
            return {"username": parts[2], "offers": count} if parts[2] in ("alice", "bob") else Reply(404)
        if seen.path != "/offers":
            return self.refusal(seen, user, parts) or self.act(seen, user, parts)
        if seen.method == "POST":
            self.create(seen).update(status="draft", likes=0, author={"username": user})
            return Reply(201, list(self.things.values())[-1])
        city = seen.query.get("city")
        shown = (it for it in offers if it["status"] == "published" or (city and self.fault == "filter_shows_drafts"))
        return [it for it in shown if not city or [it["city"]] == city]

    def refusal(self, seen, user, parts):
        offer = self.things.get("/".join(parts[:3]))
        is_seller = offer and offer["author"]["username"] == user
        if not is_seller and not (offer and offer["status"] == "published"):
            return Reply(404)
        if parts[3:] == ["reviews"] and is_seller and not self.lets_sellers_review:
            return Reply(409, {"message": "You cannot review your own offer"})
        if seen.method == "GET" or parts[3:] in (["like"], ["reviews"]):
            return None
        if len(parts) == 5:
            is_allowed = self.things.get(seen.path, {}).get("by", user) == user
            is_allowed = is_allowed or (is_seller and self.fault == "seller_edits_reviews")
        else:
            is_allowed = is_seller or (self.fault == "anyone_deletes" and seen.method == "DELETE")
        return None if is_allowed else Reply(403)

    def act(self, seen, user, parts):
        offer = self.things["/".join(parts[:3])]
        if parts[3:] == ["reviews"]:
            self.create(seen)["by"] = user
            return Reply(201, list(self.things.values())[-1])
        if parts[3:] in (["publish"], ["like"]):
            offer.update({"status": "published"} if parts[3] == "publish" else {"likes": offer["likes"] + 1})
            return offer
        return super().__call__(seen)


def calibrated(project, market):
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    project.generate(operations(), "--kind", "happy,lifecycle,query,isolation", numbers=("id", "offer_id"))
    return project.calibrate(market)


def test_the_other_user_makes_what_the_first_may_not_use_as_its_owner(project):
    done = calibrated(project, market := Market())
    assert (done.code, "made_by_another" in done.out, "skipped" in done.out) == (0, True, False), done.text
    assert project.content["resources"]["offer_of_bob"]["auth"] == "bob"
    assert red(project, Market()) == set()
    assert not market.things


def test_what_is_hidden_and_whose_it_is(project, monkeypatch):
    monkeypatch.setattr("pytest_lingtest.snapshot.rounds._PAUSE_S", 0)

    def market(fault=None, **more):
        return Market(fault, lets_sellers_review=True, **more)

    assert calibrated(project, market()).code == 0
    project.snapshot(market())
    # The seller is named by our offer, and is not ours: another server has more of their offers.
    assert "/authors/${offer." in json.dumps(project.cases["seller"])
    assert red(project, market(published=7)) == set()
    assert red(project, market("filter_shows_drafts")) == {"catalogue__hidden"}
    assert red(project, market("anyone_deletes")) == {"delete_offers_id__other_user_later"}
    assert "patch_offers_offer_id_reviews_id__guest" in red(project, market("seller_edits_reviews"))


def test_a_key_that_names_another_thing_for_the_other_user_is_not_written_to(project):
    """Each tenant numbers its claims from 1, and each has old ones."""
    tenants = {name: Store(first_id=1) for name in ("alice", "bob")}
    for name, old in (("alice", range(500, 600)), ("bob", range(1, 500))):
        tenants[name].things = {f"/claims/{it}": {"id": it, "name": "old"} for it in old}
    tenants["bob"].skip_ids(499)
    before = {name: deepcopy(it.things) for name, it in tenants.items()}

    def api(seen):
        tenant = tenants[seen.headers.get("authorization", "alice").rpartition("-")[2]]
        claim = tenant.things.get(seen.path.removesuffix("/approve"))
        if not seen.path.endswith("/approve") or claim is None:
            return tenant(seen)
        return claim.update(approved=True) or claim if claim["name"] == "old" else Reply(403)

    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    operations = collection("/claims", obj(name_=TEXT), obj(id=NUMBER, name=TEXT))
    project.generate(operations | {"POST /claims/{id}/approve": op()}, "--kind", "happy,isolation")
    assert "is that of another thing" in project.calibrate(api).out
    assert {name: it.things for name, it in tenants.items()} == before


def test_a_thing_that_an_update_has_renamed_is_still_the_same_for_the_other_user(project):
    def macros(*, checks_the_owner):
        def change(seen):
            return api.things[seen.path].update(seen.json)

        def as_bob(seen):
            if "bob" not in seen.headers.get("authorization", ""):
                return None
            is_shared = api.things.get(seen.path, {}).get("shared")
            return Reply(404) if not is_shared else Reply(403) if checks_the_owner and seen.method != "GET" else None

        api = Store({".* /macros/.*": as_bob, "PUT .*": change})
        return api

    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    body, macro = obj(title_=TEXT, shared={"type": "boolean"}), obj(id=NUMBER, title=TEXT)
    operations = collection("/macros", body, macro) | {"PUT /macros/{id}": op(body, macro, operationId="replace")}
    del operations["PATCH /macros/{id}"]
    project.generate(operations, "--kind", "happy,isolation")
    assert "not fully tried" not in project.calibrate(macros(checks_the_owner=True)).out
    assert "replace__other_user_later" in red(project, macros(checks_the_owner=False))


def test_what_a_choice_makes_public_is_still_only_its_owners_to_delete(project):
    def lists(*, checks_the_owner):
        api = Store()

        def guard(seen):
            is_public = api.things.get(seen.path, {}).get("visibility") == "public"
            if "bob" in seen.headers.get("authorization", "bob"):
                is_allowed = is_public and (seen.method == "GET" or not checks_the_owner)
                return None if is_allowed else Reply(403 if is_public else 404)
            return api.things[seen.path].update(seen.json) if seen.method == "PATCH" else None

        api.rules[".* /lists/.*"] = guard
        return api

    choice, thing = TEXT | {"enum": ["private", "public"]}, obj(id=NUMBER, name=TEXT)
    operations = collection("/lists", obj(name_=TEXT, visibility=choice | {"default": "private"}), thing)
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    project.generate(operations | {"PATCH /lists/{id}": op(obj(visibility=choice), thing)}, "--kind", "happy,isolation")
    project.calibrate(lists(checks_the_owner=True))
    assert red(project, lists(checks_the_owner=True)) == set()
    assert "delete_lists_id__other_user_later" in red(project, lists(checks_the_owner=False))


def test_without_a_read_of_the_caller_the_other_user_is_named_by_what_they_make(project):
    def teams():
        api = Store()
        user = lambda seen: "robert" if "bob" in seen.headers["authorization"] else "alicia"  # noqa: E731
        api.rules["POST /teams"] = lambda seen: Reply(201, api.create(seen) | {"owner": user(seen)})
        api.rules["PUT .*/members/.*"] = lambda seen: {} if seen.path.endswith("/robert") else Reply(404)
        api.rules["DELETE .*/members/.*"] = lambda _: Reply(204)
        return api

    member = "/teams/{id}/members/{username}"
    operations = collection("/teams", obj(name_=TEXT), obj(id=NUMBER, name=TEXT, owner=TEXT))
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    project.generate(operations | {f"PUT {member}": op(operationId="add"), f"DELETE {member}": op(status=204)})
    project.calibrate(teams())
    assert project.cases["add"]["path"].endswith("/members/${team_of_bob.owner}")
    assert (project.run(api := teams())["add"], api.things) == ("passed", {})


def recipes(fault=None):
    """They are public by default, and each user has one rating of each."""
    api, ratings = Store(), {}

    def create(seen):
        recipe = api.create(seen)
        recipe |= {"by": seen.headers["authorization"], "public": recipe.get("public", True), "ratings": 0}
        return Reply(201, recipe)

    def guard(seen):
        recipe = api.things.get(seen.path, {})
        is_open = seen.method == "GET" and (recipe.get("public") or fault == "shows_private")
        return None if is_open or recipe.get("by") == seen.headers.get("authorization") else Reply(404)

    def rate(seen):
        recipe, user = api.things[seen.path.removesuffix("/rating")], seen.headers["authorization"]
        given = ratings.setdefault(recipe["id"], {})
        given["the one" if fault == "one_for_all" else user] = seen.json["stars"]
        recipe |= {"ratings": len(given), "stars": sum(given.values()) / len(given)}
        return {}

    api.rules = {"POST /recipes": create, "PUT .*/rating": rate, r".* /recipes/\d+": guard}
    return api


def calibrated_recipes(project, api):
    recipe = obj(id=NUMBER, name=TEXT, ratings=NUMBER)
    operations = collection("/recipes", obj(name_=TEXT, public={"type": "boolean", "default": True}), recipe)
    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    rating = {"PUT /recipes/{id}/rating": op(obj(stars_=NUMBER), operationId="rate")}
    project.generate(operations | rating, "--kind", "happy,isolation")
    project.calibrate(api)


def test_a_rating_of_ones_own_is_not_red_and_a_private_thing_stays_hidden(project):
    calibrated_recipes(project, recipes())
    assert red(project, recipes()) == set()
    assert red(project, recipes("shows_private")) == {"get_recipes_id__other_user"}


def test_a_rating_that_replaces_the_owners_is_red(project):
    calibrated_recipes(project, recipes("one_for_all"))
    assert red(project, recipes("one_for_all")) == {"rate__other_user"}


def test_the_name_of_our_company_in_another_users_lead_is_no_fault(project):
    def guard(seen):
        user = seen.headers.get("authorization")
        return Reply(401) if user is None else Reply(404) if "bob" in user and "/companies/" in seen.path else None

    project.file.with_name("lingtest.toml").write_text(SETTINGS)
    named = obj(id=NUMBER, name=TEXT)
    operations = collection("/companies", obj(name_=TEXT), named)
    operations |= collection("/leads", obj(name_=TEXT, company_name=TEXT), named)
    project.generate(operations, "--kind", "happy,lifecycle,isolation")
    done = project.calibrate(Store({".*": guard}))
    assert "company_name" in project.cases["post_leads__read_back"]["body"]
    assert "post_leads: bob can add to" not in done.out
