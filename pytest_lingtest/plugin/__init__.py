"""The pytest plugin. pytest loads `entry`, which imports the other modules when they are needed."""
