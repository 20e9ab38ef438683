# Your own endpoint. Try it with: manyturn check bot.yaml
http:
  url: http://localhost:8080/chat
  headers: {Authorization: "Bearer ${BOT_KEY}"}
  body: {session: "{{session}}", text: "{{message}}"}
  reply: answer.text
  # strip_reasoning: true  # If your front end hides <think>…</think> from its users.
