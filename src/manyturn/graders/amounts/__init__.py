"""The parts of `final_number`: what each number in a reply is, and where its answer stands."""
