openapi: 3.1.0
info: {title: Boards, version: '1'}
security: [{bearer: []}]
paths:
  /users:
    post:
      operationId: sign_up
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Login'}}}}
      responses:
        '201':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/User'}}}
        4XX: {$ref: '#/components/responses/Refused'}
  /login:
    post:
      operationId: log_in
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Login'}}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Token'}}}
        4XX: {$ref: '#/components/responses/Refused'}
  /users/me:
    get:
      operationId: read_me
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/User'}}}
        4XX: {$ref: '#/components/responses/Refused'}
  /boards:
    post:
      operationId: create_board
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewBoard'}}}}
      responses:
        '201':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Board'}}}
        4XX: {$ref: '#/components/responses/Refused'}
    get:
      operationId: list_boards
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Board'}}}}
        4XX: {$ref: '#/components/responses/Refused'}
  /boards/{board_id}:
    parameters:
      - {name: board_id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: read_board
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Board'}}}
        4XX: {$ref: '#/components/responses/Refused'}
    put:
      operationId: update_board
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewBoard'}}}}
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Board'}}}
        4XX: {$ref: '#/components/responses/Refused'}
    delete:
      operationId: delete_board
      responses:
        '204': {description: Deleted}
        4XX: {$ref: '#/components/responses/Refused'}
  /boards/{board_id}/cards:
    parameters:
      - {name: board_id, in: path, required: true, schema: {type: integer}}
    post:
      operationId: create_card
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewCard'}}}}
      responses:
        '201':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Card'}}}
        4XX: {$ref: '#/components/responses/Refused'}
    get:
      operationId: list_cards
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Card'}}}}
        4XX: {$ref: '#/components/responses/Refused'}
  /boards/{board_id}/cards/{card_id}:
    parameters:
      - {name: board_id, in: path, required: true, schema: {type: integer}}
      - {name: card_id, in: path, required: true, schema: {type: integer}}
    get:
      operationId: read_card
      responses:
        '200':
          description: OK
          content: {application/json: {schema: {$ref: '#/components/schemas/Card'}}}
        4XX: {$ref: '#/components/responses/Refused'}
    delete:
      operationId: delete_card
      responses:
        '204': {description: Deleted}
        4XX: {$ref: '#/components/responses/Refused'}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  responses:
    Refused:
      description: Refused
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Login:
      type: object
      required: [name, password]
      properties:
        name: {type: string, minLength: 1, maxLength: 100}
        password: {type: string, minLength: 1, maxLength: 100}
    Token:
      type: object
      required: [token]
      properties:
        token: {type: string}
    User:
      type: object
      required: [id, name]
      properties:
        id: {type: integer}
        name: {type: string}
    NewBoard:
      type: object
      required: [title]
      properties:
        title: {type: string, minLength: 1, maxLength: 100}
    Board:
      type: object
      required: [id, title]
      properties:
        id: {type: integer}
        title: {type: string}
    NewCard:
      type: object
      required: [text]
      properties:
        text: {type: string, minLength: 1, maxLength: 100}
    Card:
      type: object
      required: [id, board_id, text]
      properties:
        id: {type: integer}
        board_id: {type: integer}
        text: {type: string}
