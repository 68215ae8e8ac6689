openapi: 3.1.0
info:
  title: Taskboard
  version: 1.0.0
  description: Projects, their tasks, and comments on those. Each user sees only their own projects.
servers:
  - url: http://127.0.0.1:8000
security:
  - bearer: []

paths:
  /health:
    get:
      operationId: get_health
      summary: Check that the service is up
      tags: [account]
      security: []
      responses:
        "200":
          description: It is up.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {const: ok}

  /login:
    post:
      operationId: log_in
      summary: Exchange a password for a token
      tags: [account]
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password]
              properties:
                username: {type: string}
                password: {type: string, format: password}
      responses:
        "200":
          description: A bearer token.
          content:
            application/json:
              schema:
                type: object
                required: [access_token, expires_in]
                properties:
                  access_token: {type: string}
                  expires_in: {type: integer, description: Seconds.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "422": {$ref: "#/components/responses/Invalid"}

  /me:
    get:
      operationId: get_me
      summary: Get the signed-in user
      tags: [account]
      responses:
        "200":
          description: The user.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /projects:
    get:
      operationId: list_projects
      summary: List projects
      tags: [projects]
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {name: offset, in: query, schema: {type: integer, format: int32, minimum: 0, default: 0}}
      responses:
        "200":
          description: One page of projects, newest first.
          headers:
            X-Total-Count:
              description: How many there are on all pages.
              required: true
              schema: {type: integer, minimum: 0}
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Project"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "422": {$ref: "#/components/responses/Invalid"}
    post:
      operationId: create_project
      summary: Create a project
      tags: [projects]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/ProjectFields"
                - required: [name]
      responses:
        "201":
          description: The new project.
          headers:
            Location: {required: true, schema: {type: string}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Project"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {$ref: "#/components/responses/NameTaken"}
        "422": {$ref: "#/components/responses/Invalid"}

  /projects/{project_id}:
    parameters:
      - {name: project_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      operationId: get_project
      summary: Get a project
      tags: [projects]
      responses:
        "200": {$ref: "#/components/responses/Project"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    patch:
      operationId: update_project
      summary: Change some fields of a project
      tags: [projects]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ProjectFields"}
      responses:
        "200": {$ref: "#/components/responses/Project"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NameTaken"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: delete_project
      summary: Delete a project with its tasks
      tags: [projects]
      responses:
        "204": {description: It is gone.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /projects/{project_id}/tasks:
    parameters:
      - {name: project_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      operationId: list_tasks
      summary: List a project's tasks
      tags: [tasks]
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: sort, in: query, schema: {type: string, enum: [due, -due]}}
      responses:
        "200":
          description: The tasks, most urgent first unless `sort` is given.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Task"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
    post:
      operationId: create_task
      summary: Create a task
      tags: [tasks]
      requestBody: {$ref: "#/components/requestBodies/Task"}
      responses:
        "201": {$ref: "#/components/responses/Task"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}

  /tasks/{task_id}:
    parameters:
      - {name: task_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      operationId: get_task
      summary: Get a task
      tags: [tasks]
      responses:
        "200": {$ref: "#/components/responses/Task"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    put:
      operationId: replace_task
      summary: Replace a task
      tags: [tasks]
      requestBody: {$ref: "#/components/requestBodies/Task"}
      responses:
        "200": {$ref: "#/components/responses/Task"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}
    delete:
      operationId: delete_task
      summary: Delete a task with its comments
      tags: [tasks]
      responses:
        "204": {description: It is gone.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /tasks/{task_id}/complete:
    parameters:
      - {name: task_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    post:
      operationId: complete_task
      summary: Mark a task as done
      tags: [tasks]
      responses:
        "200": {$ref: "#/components/responses/Task"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /tasks/{task_id}/comments:
    parameters:
      - {name: task_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      operationId: list_comments
      summary: List a task's comments
      tags: [comments]
      responses:
        "200":
          description: The comments, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Comment"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    post:
      operationId: create_comment
      summary: Comment on a task
      tags: [comments]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, minLength: 1, maxLength: 200, examples: [Looks good to me]}
      responses:
        "201": {$ref: "#/components/responses/Comment"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Invalid"}

  /comments/{comment_id}:
    parameters:
      - {name: comment_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      operationId: get_comment
      summary: Get a comment
      tags: [comments]
      responses:
        "200": {$ref: "#/components/responses/Comment"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      operationId: delete_comment
      summary: Delete a comment
      tags: [comments]
      responses:
        "204": {description: It is gone.}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A token from POST /login.}

  schemas:
    Id: {type: integer, format: int64, minimum: 1}
    Status: {type: string, enum: [todo, doing, done]}
    User:
      type: object
      required: [username, email]
      additionalProperties: false
      properties:
        username: {type: string}
        email: {type: string, format: email}
    ProjectFields:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 60, description: Unique for each user., examples: [Website]}
        description: {type: [string, "null"], maxLength: 200, examples: [The new public site]}
        color: {type: string, pattern: "^#[0-9a-f]{6}$", examples: ["#3366ff"]}
    Project:
      allOf:
        - $ref: "#/components/schemas/ProjectFields"
        - type: object
          required: [id, name, description, color, owner, open_tasks, created_at]
          properties:
            id: {$ref: "#/components/schemas/Id"}
            owner: {type: string}
            open_tasks: {type: integer, minimum: 0}
            created_at: {type: string, format: date-time}
    TaskFields:
      type: object
      required: [title]
      properties:
        title: {type: string, minLength: 1, maxLength: 80, examples: [Write the launch post]}
        status: {$ref: "#/components/schemas/Status"}
        priority: {type: integer, minimum: 1, maximum: 5, default: 3, description: 1 is most urgent., examples: [2]}
        due: {type: [string, "null"], format: date, examples: ["2030-01-31"]}
    Task:
      allOf:
        - $ref: "#/components/schemas/TaskFields"
        - type: object
          required: [id, project_id, status, priority, due, created_at]
          properties:
            id: {$ref: "#/components/schemas/Id"}
            project_id: {$ref: "#/components/schemas/Id"}
            created_at: {type: string, format: date-time}
    Comment:
      type: object
      required: [id, task_id, author, text, created_at]
      properties:
        id: {$ref: "#/components/schemas/Id"}
        task_id: {$ref: "#/components/schemas/Id"}
        author: {type: string}
        text: {type: string}
        created_at: {type: string, format: date-time}
    Error:
      type: object
      required: [message]
      properties:
        message: {type: string}

  requestBodies:
    Task:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/TaskFields"}

  responses:
    Project:
      description: The project.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Project"}
    Task:
      description: The task.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Task"}
    Comment:
      description: The comment.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Comment"}
    Unauthorized:
      description: The credentials are missing or wrong.
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    NotFound:
      description: There is no such thing, or it is someone else's.
      content: *error
    NameTaken:
      description: The user has another project of that name.
      content: *error
    Invalid:
      description: The request breaks a rule of this document.
      content: *error
