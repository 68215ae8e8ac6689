from django.contrib.auth.models import User
from rest_framework import generics, permissions, serializers, viewsets

from .models import Book, Shelf


class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ("id", "username", "password")
        extra_kwargs = {"password": {"write_only": True}}  # noqa: RUF012

    def create(self, validated_data):
        return User.objects.create_user(**validated_data)


class ShelfSerializer(serializers.ModelSerializer):
    class Meta:
        model = Shelf
        fields = ("id", "name")


class BookSerializer(serializers.ModelSerializer):
    class Meta:
        model = Book
        fields = ("id", "shelf", "title")
        read_only_fields = ("shelf",)


class SignUp(generics.CreateAPIView):
    serializer_class = UserSerializer
    permission_classes = (permissions.AllowAny,)


class Me(generics.RetrieveAPIView):
    serializer_class = UserSerializer

    def get_object(self):
        return self.request.user


class Shelves(viewsets.ModelViewSet):
    serializer_class = ShelfSerializer
    queryset = Shelf.objects.order_by("id")

    def get_queryset(self):
        return self.queryset.filter(owner=self.request.user)

    def perform_create(self, serializer):
        serializer.save(owner=self.request.user)


class Books(viewsets.ModelViewSet):
    serializer_class = BookSerializer
    queryset = Book.objects.order_by("id")

    def shelf(self):
        return generics.get_object_or_404(Shelf, id=self.kwargs["shelf_id"], owner=self.request.user)

    def get_queryset(self):
        return self.queryset.filter(shelf=self.shelf())

    def perform_create(self, serializer):
        serializer.save(shelf=self.shelf())
