"""A LangGraph graph under test: manyturn run scenarios --agent langgraph_agent.py:reply"""

from typing import Any

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

model = ChatOpenAI(model="gpt-5.4-mini")


async def assistant(state: MessagesState) -> dict[str, Any]:
    return {"messages": [await model.ainvoke(state["messages"])]}


builder = StateGraph(MessagesState).add_node(assistant).add_edge(START, "assistant")
graph = builder.compile(checkpointer=InMemorySaver())


async def reply(message: str, session: str) -> dict[str, Any]:
    """The graph keeps the history itself, in one thread for each of manyturn's sessions."""
    thread = {"configurable": {"thread_id": session}}
    messages = (await graph.ainvoke({"messages": [("user", message)]}, thread))["messages"]
    asked = max(index for index, message in enumerate(messages) if message.type == "human")
    calls = [call for message in messages[asked:] for call in getattr(message, "tool_calls", [])]
    return {"content": messages[-1].content, "tool_calls": calls}
