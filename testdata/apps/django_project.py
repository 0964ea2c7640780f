"""The smallest Django project with an admin. Its database is in the working folder."""

import sys

import django
from django.conf import settings
from django.core.management import call_command, execute_from_command_line

settings.configure(
    SECRET_KEY="for tests only",
    ALLOWED_HOSTS=["admin.test", "127.0.0.1"],
    SECURE_PROXY_SSL_HEADER=("HTTP_X_FORWARDED_PROTO", "https"),
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    INSTALLED_APPS=[
        f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                ]
            },
        }
    ],
)
django.setup()


def urls():
    from django.contrib import admin
    from django.urls import path

    return [path("admin/", admin.site.urls)]


def seed(user, password):
    from django.contrib.auth.models import Group, User

    call_command("migrate", verbosity=0)
    User.objects.create_superuser(user, password=password)
    for name in ("charles", "grace", "alan"):
        User.objects.create_user(name)
    for name in ("Interns", "Visitors"):
        Group.objects.create(name=name)


def state():
    from django.contrib.auth.models import Group, User

    users = [
        user.username + ("*" if user.last_login else "") + (f" <{user.email}>" if user.email else "")
        for user in User.objects.order_by("username")
    ]
    groups = [f"{group.name} ({group.permissions.count()})" for group in Group.objects.order_by("name")]
    print(", ".join(users), ", ".join(groups), sep="; ")


urlpatterns = urls()

if sys.argv[1] == "seed":
    seed(*sys.argv[2:])
elif sys.argv[1] == "state":
    state()
else:
    execute_from_command_line()
