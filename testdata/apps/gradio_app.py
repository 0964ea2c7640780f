"""A payroll, whose list loads with the page and is searched at each key."""

import gradio as gr
import store


def search(text: str = "") -> str:
    staff = store.load()["staff"]
    lines = ["- {name}: {salary}".format(**person) for person in staff if text.lower() in person["name"].lower()]
    heading = f"Staff matching “{text}”" if text else "All staff"
    return "\n".join([f"### {heading}", *lines])


def hire(name: str, salary: int) -> tuple[str, str]:
    with store.change() as data:
        data["staff"].append({"name": name, "salary": salary})
    return f"Added {name}", search()


def remove(name: str) -> tuple[str, str]:
    with store.change() as data:
        data["staff"] = [person for person in data["staff"] if person["name"] != name]
    return f"Removed {name}", search()


def run_payroll() -> str:
    with store.change() as data:
        data["runs"].append(sum(person["salary"] for person in data["staff"]))
    return f"Paid {data['runs'][-1]}"


with gr.Blocks(title="Payroll") as app:
    wanted = gr.Textbox(label="Search")
    listing = gr.Markdown()
    with gr.Row():
        name = gr.Textbox(label="Name")
        salary = gr.Number(label="Salary", precision=0)
    status = gr.Markdown()
    with gr.Row():
        gr.Button("Add employee").click(hire, [name, salary], [status, listing])
        gr.Button("Remove employee").click(remove, name, [status, listing])
        gr.Button("Run payroll").click(run_payroll, None, status)
    app.load(search, None, listing)
    wanted.input(search, wanted, listing, trigger_mode="always_last")

app.launch(server_name="127.0.0.1", ssr_mode=False, theme=gr.themes.Base(font=["sans-serif"], font_mono=["monospace"]))
