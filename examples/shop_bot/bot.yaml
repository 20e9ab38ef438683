http:
  url: http://127.0.0.1:8080/chat
  body: {session: "{{session}}", text: "{{message}}"}
  reply: answer.text
