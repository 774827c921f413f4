/** What the steps of one turn share. A turn with tools calls the model several times, and middleware sees each call alone. */

export interface Turn {
  /** One block for all steps: the prompt stays cacheable, and a silent server is waited for only once. */
  block: string;
  began: Date;
}

// A turn may never be continued, so both the number of turns and their age are limited.
const MAX_TURNS = 1000;
const MAX_AGE_MS = 10 * 60_000;

/** The turns that wait for a tool's result. */
export class OpenTurns {
  readonly #turns = new Map<string, Turn>();

  find(key: string): Turn | undefined {
    const turn = this.#turns.get(key);
    return turn && Date.now() - turn.began.getTime() < MAX_AGE_MS ? turn : undefined;
  }

  keep(key: string, turn: Turn): void {
    this.#turns.set(key, turn);
    if (this.#turns.size > MAX_TURNS) this.#turns.delete(this.#turns.keys().next().value!);
  }

  close(key: string): void {
    this.#turns.delete(key);
  }
}
