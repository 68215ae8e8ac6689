"""The pytest plugin. pytest loads `entry`, which imports the other modules when they are needed."""

FIXTURES = ("lingtest_base_url", "lingtest_auth", "lingtest_variables", "lingtest_client")
