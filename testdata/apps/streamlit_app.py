"""A list of expenses, with a filter and four kinds of control that store something."""

import store
import streamlit as st


def add() -> None:
    with store.change() as data:
        data["expenses"].append({"name": st.session_state.name, "euros": st.session_state.euros, "status": "open"})


def approve() -> None:
    with store.change() as data:
        for expense in data["expenses"]:
            expense["status"] = "approved"


def delete(name: str) -> None:
    with store.change() as data:
        data["expenses"] = [expense for expense in data["expenses"] if expense["name"] != name]


def remind() -> None:
    with store.change() as data:
        data["reminders"] = st.session_state.reminders


stored = store.load()
st.title("Expenses")

with st.form("new"):
    st.text_input("Purpose", key="name")
    st.number_input("Euros", key="euros", min_value=0)
    st.form_submit_button("Add expense", on_click=add)

st.button("Approve all", on_click=approve)
st.checkbox("Send reminders", key="reminders", on_change=remind)
st.text(f"Reminders are {'on' if stored['reminders'] else 'off'}")

wanted = st.text_input("Filter").lower()
shown = [expense for expense in stored["expenses"] if wanted in expense["name"].lower()]
for expense in shown:
    left, right = st.columns(2)
    left.text("{name}: {euros} euros, {status}".format(**expense))
    right.button(f"Delete {expense['name']}", on_click=delete, args=(expense["name"],))
st.text(f"Showing {len(shown)} of {len(stored['expenses'])}")
