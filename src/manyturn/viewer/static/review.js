// Behaviour of the review pages and the label forms. It loads after viewer.js.
"use strict";
