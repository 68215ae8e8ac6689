from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.authtoken.views import ObtainAuthToken
from rest_framework.routers import SimpleRouter

from . import api

router = SimpleRouter(use_regex_path=False)
router.register("shelves", api.Shelves)
router.register("shelves/<int:shelf_id>/books", api.Books)

urlpatterns = [
    path("api/schema/", SpectacularAPIView.as_view()),
    path("api/token/", ObtainAuthToken.as_view(authentication_classes=())),  # so the spec says it is public
    path("api/users/", api.SignUp.as_view()),
    path("api/users/me/", api.Me.as_view()),
    path("api/", include(router.urls)),
]
