// A fit before it is sent: the file, how each of its columns is read, and the options.

import { refreshList } from "../catalog.js";
import { callForJson } from "../lib/api.js";
import {
  afterPause,
  box,
  button,
  card,
  element,
  field,
  form,
  isolated,
  link,
  quiet,
  replace,
  viewHeading,
} from "../lib/dom.js";
import { Output, failure, notify } from "../lib/feedback.js";
import { filePicker, takesDrops } from "../lib/files.js";
import { titleOf } from "../lib/format.js";
import { notes, rowsRead } from "../lib/reading.js";
import { DRAFT, go } from "../navigation.js";
import { columnChooser, inheritKinds, narrowed } from "./columns.js";
import { settingsForm } from "./settings.js";

// The request that made each model that this page fitted, by id. The service does not give a model's rows back.
export const fitRequests = new Map();

let draft = null;

// Open a draft for `file`; or for one still to be chosen, with the options of the model `like`.
// Nothing else carries over from an earlier draft.
export function startDraft({ file, like }) {
  const label = like?.label ?? file?.name ?? "";
  draft = { file, like, label, options: structuredClone(like?.options ?? {}), isEdited: false, leftOutBefore: [] };
  go(DRAFT);
}

// Until the user changes something, `like` stands for its options, tags and kinds. After that they are spelled out,
// since a request can override an option of `like`, but cannot take one away.
const optionsOf = ({ like, isEdited, options }) =>
  like && !isEdited ? { like: like.id } : { tags: like?.tags, ...options };

export function draftView(signal) {
  const { file, like } = draft ?? {};
  const take = (chosen) => startDraft({ file: chosen, like });
  const heading = viewHeading(like ? ["Fit ", isolated(titleOf(like)), " again"] : "New model");
  const start = like && quiet("It starts from that model's options and kinds of column. That model stays as it is.");
  const picker = file
    ? filePicker(file.name, "Drop or choose another file", take)
    : filePicker("Choose the table to fit", "You will see how it is read before the fit starts", take);
  const header = element("header", {}, box("", heading, start));
  return takesDrops(element("article", { id: "draft" }, header, picker, file && editor(draft, signal)), take);
}

function editor(current, signal) {
  const summary = element("span", { className: "quiet" });
  const warnings = box("");
  const status = new Output({ id: "fit-status" }, signal);
  const label = element("input", { value: current.label, oninput: () => (current.label = label.value) });
  const fitButton = element("button", { className: "primary" }, "Fit");
  const [chooser, settings] = [columnChooser(current, edit), settingsForm(current, edit)];
  const readSoon = afterPause(() => isSending || signal.aborted || read());
  let isSending = false;
  let refusal = null; // of a fit with the present options. A preview that comes later must not take it away

  function edit() {
    [current.isEdited, refusal] = [true, null];
    settings.refresh();
    status.show(); // drops a preview of the earlier options that is still on its way
    readSoon();
  }

  // A table that is refused over one column still shows them all, so that the user can settle that one.
  function offerColumns(error) {
    const names = error.problem?.names;
    if (names && !chooser.isShowing(names)) {
      if (current.like && !current.isEdited) inheritKinds(current, narrowed(current.like, names));
      summary.textContent = "Not read yet: choose a kind for the column at fault, or say which values mean blank";
      settings.refresh(names);
      chooser.showUnread(names);
    }
    throw error;
  }

  function read() {
    return status.fill(async (signal) => {
      const request = { file: current.file, options: optionsOf(current), signal };
      const preview = await callForJson("previews", request).catch(offerColumns);
      if (current.like && !current.isEdited) inheritKinds(current, preview);
      summary.textContent = rowsRead(preview);
      replace(warnings, notes(preview.warnings.map((warning) => ["Warning", warning])));
      settings.refresh(preview.names);
      chooser.show(preview);
      return refusal;
    });
  }

  // Not ended by leaving the view: a fit that the user has asked for is made.
  async function fit() {
    if (isSending) return;
    [isSending, fitButton.ariaDisabled] = [true, "true"];
    status.show(quiet("Sending…"));
    const request = { file: current.file, options: { ...optionsOf(current), label: label.value.trim() || null } };
    try {
      const { id } = await callForJson("models", request);
      fitRequests.set(id, request);
      if (draft === current) draft = null;
      if (signal.aborted) refreshList();
      else go(id);
    } catch (error) {
      [isSending, fitButton.ariaDisabled] = [false, "false"];
      if (signal.aborted) notify(new Error(`${current.file.name} was not fitted: ${error.message}`));
      else status.show((refusal = failure(error)));
    }
  }

  settings.node.inert = Boolean(current.like); // an edit must wait for the kinds that `like` brings
  read().then(() => (settings.node.inert = false));
  const reset = link("Reset", () => startDraft({ file: current.file }), { title: "Go back to the defaults" });
  return form(
    fit,
    {},
    box(
      "cards wide-left",
      card("columns", "Columns", summary, chooser.node, warnings),
      card("settings", "Options", reset, field("Label", label), settings.node),
    ),
    box(
      "action-bar",
      status.node,
      button("Cancel", () => go(current.like?.id ?? "")),
      fitButton,
    ),
  );
}
