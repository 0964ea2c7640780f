"use client";

import { useActionState, useEffect, useState } from "react";
import { addItem, deleteItem, listItems } from "../actions";

export default function Items() {
  const [items, setItems] = useState([]);
  const [added, add] = useActionState(addItem, "");
  useEffect(() => {
    listItems().then(setItems);
  }, [added]);
  return (
    <main>
      <h1>Supplies</h1>
      <ul>
        {items.map(({ id, name, quantity }) => (
          <li key={id}>
            {name} ({quantity}) <button onClick={async () => setItems(await deleteItem(id))}>Delete</button>
          </li>
        ))}
      </ul>
      <form action={add}>
        <label>
          Name <input name="name" required />
        </label>
        <label>
          Quantity <input name="quantity" type="number" required />
        </label>
        <button>Add item</button>
      </form>
    </main>
  );
}
