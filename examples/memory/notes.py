import re


def names(text):
    return set(re.findall(r"[A-Z][a-z]+ [A-Z][a-z]+", text))


class Notes:
    def __init__(self):
        self.notes = []

    def add(self, turns):
        for turn in turns:
            text = turn["text"][:50]
            self.notes.append(f"[{turn['time']}] {turn['speaker']}: {text}")

    def search(self, query, k):
        wanted = names(query)
        return [note for note in self.notes if wanted & names(note)][:k]

    def memories(self):
        return self.notes
